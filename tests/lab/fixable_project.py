"""A project whose check fails until `FIX` has been run in it."""

FIX = "echo 42 > total.txt && printf '# Cart\\n\\n- [x] Mend the total\\n' > PLAN.md"


def red_project(box, agent, **tables):
    box.write("PLAN.md", "# Cart\n\n- [ ] Mend the total\n")
    box.write("total.txt", "41\n")
    box.settings(**{"agent": agent, "evidence": {"verify": ["grep -qx 42 total.txt"]}} | tables)
