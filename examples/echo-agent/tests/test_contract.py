import pytest

from adapters.agents.contract_suite import AgentContract, Subject


class TestEcho(AgentContract):
    @pytest.fixture
    def subject(self, tmp_path):
        notebook = tmp_path / "echo.txt"

        def heard():
            return notebook.read_text(encoding="utf-8").splitlines() if notebook.exists() else []

        return Subject("echo", tmp_path, heard, answer=lambda dispatch: dispatch.text)
