"""What a failure means, whichever agent reports it."""

from __future__ import annotations

import re

from adapters.agents.contract import Fault

# Services and gateways answer 400 for these, as they do for a malformed request, so only the words tell.
_OUT_OF_MONEY = re.compile(
    r"""(?ix) (?: usage | spend | spending | credit | billing | billing[ _]hard )[ _]limit
      | credit[ ]balance | billing_error | insufficient[ _](?: quota | credit | balance | funds )
      | budget[ _](?: has[ ]been[ ] )?exceeded | exceeded[ ]?budget | exceeded[ ]your[ ]current[ ]quota"""
)
# What a shell, Node.js, Python or npm's launcher says when the program behind it is not in place.
_NOT_IN_PLACE = re.compile(
    r"""(?x) :[ ](?:command[ ])?not[ ]found | No[ ]such[ ]file[ ]or[ ]directory | Text[ ]file[ ]busy | ETXTBSY
      | spawn[ ].*ENOENT | Cannot[ ]find[ ](?:module|package) | No[ ]module[ ]named | Missing[ ]optional[ ]dependency
      | binary[ ]not[ ]installed | postinstall"""
)


def is_half_installed(said: str) -> bool:
    """From the last words of a program that ended before it did anything."""
    return bool(_NOT_IN_PLACE.search(said))


def fault_of_status(status: float, said: str) -> Fault | None:
    """None where the HTTP status alone does not decide. `said` has the service's message and its error's code."""
    if status in (401, 402):
        return Fault.ACCOUNT
    if status == 413:
        return Fault.CONTEXT_FULL
    if status in (400, 422):
        return Fault.ACCOUNT if _OUT_OF_MONEY.search(said) else Fault.REJECTED
    return None
