"""Answers from a phone: the inbox on an ntfy topic. Only a run with `notify.replies` imports this."""
