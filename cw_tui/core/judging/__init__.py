"""From a round's facts to its verdict."""
