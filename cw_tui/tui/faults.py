"""What can go wrong outside the panel, and must not close it."""

import sqlite3

from adapters.errors import Problem
from cw_tui.store.database import store_problem
from cw_tui.store.project import Project

FAULTS = (Problem, OSError, sqlite3.Error)


def explained(fault: Exception, project: Project) -> str:
    if isinstance(fault, sqlite3.Error):
        return str(store_problem(project.store_path, fault))
    if isinstance(fault, OSError) and fault.filename:
        return f"Cannot use {fault.filename}: {fault.strerror}. Check the path and its permissions."
    return str(fault)
