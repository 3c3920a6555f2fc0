"""Large projects to measure in."""

from tests.lab.sandbox import Sandbox

FILES_A_FOLDER = 20


def add_sources(box: Sandbox, files: int) -> None:
    for number in range(files):
        folder = number // FILES_A_FOLDER
        box.write(f"src/{folder // 100}/{folder % 100}/file{number}.js", f"exports.n = {number};\n" * 50)


def add_node_modules(box: Sandbox, files: int) -> None:
    box.write(".gitignore", "node_modules/\n")
    for number in range(files):
        box.write(f"node_modules/package{number // FILES_A_FOLDER}/lib/file{number}.js", f"exports.n = {number};\n")
