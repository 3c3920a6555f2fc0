"""Errors from outside the panel, which it shows in place of closing."""

import sqlite3

from adapters.errors import Problem
from cw_tui.store.database import store_problem
from cw_tui.store.project import Project

EXPECTED_ERRORS = (Problem, OSError, sqlite3.Error)


def error_message(error: Exception, project: Project) -> str:
    if isinstance(error, sqlite3.Error):
        return str(store_problem(project.store_path, error))
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions."
    return str(error)
