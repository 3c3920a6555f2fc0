"""What a failure means, whichever agent reports it."""

from __future__ import annotations

import re

from adapters.agents.contract import Fault

# Services and gateways answer 400 for these, as they do for a malformed request, so only the message tells them apart.
_OUT_OF_MONEY = re.compile(
    r"""(?ix) (?: usage | spend | spending | credit | billing | billing[ _]hard )[ _]limit
      | credit[ ]balance | billing_error | insufficient[ _](?: quota | credit | balance | funds )
      | budget[ _](?: has[ ]been[ ] )?exceeded | exceeded[ ]?budget | exceeded[ ]your[ ]current[ ]quota"""
)
# What a shell, Node.js, Python or npm's launcher says when the program behind it is missing.
_PROGRAM_NOT_FOUND = re.compile(
    r"""(?x) :[ ](?:command[ ])?not[ ]found | No[ ]such[ ]file[ ]or[ ]directory | Text[ ]file[ ]busy | ETXTBSY
      | spawn[ ].*ENOENT | Cannot[ ]find[ ](?:module|package) | No[ ]module[ ]named | Missing[ ]optional[ ]dependency
      | binary[ ]not[ ]installed | postinstall"""
)


def is_half_installed(output: str) -> bool:
    """Judged by the last output of a program that exited before it did anything."""
    return bool(_PROGRAM_NOT_FOUND.search(output))


def fault_of_status(status: float, message: str) -> Fault | None:
    """None where the HTTP status alone does not decide. `message` includes the service's error code."""
    if status in (401, 402):
        return Fault.ACCOUNT
    if status == 413:
        return Fault.CONTEXT_FULL
    if status in (400, 422):
        return Fault.ACCOUNT if _OUT_OF_MONEY.search(message) else Fault.REJECTED
    return None
