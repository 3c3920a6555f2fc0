"""The test guard and the grades.

The guard (`guard.py`) asks whether a green result also stands with the check as it was at the baseline. A grade
(`grading.py`) says whether any check fails without the agent's change. Both run commands in a scratch copy.
"""
