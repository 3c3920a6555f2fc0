"""Where credentials and caches are looked for."""

from adapters.sandbox import places


def test_credentials_are_hidden_where_variables_have_moved_them_and_in_their_usual_place(tmp_path):
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "/my config", "KUBECONFIG": "/a:/b", "CODEX_HOME": "relative"}
    found = set(map(str, places.credentials(env)))
    assert {"/my config/gh", "/a", "/b", f"{tmp_path}/.kube", f"{tmp_path}/.codex"} <= found
    assert "relative" not in found


def test_the_settings_of_npm_are_hidden_only_if_they_hold_a_login(tmp_path):
    npmrc = tmp_path / ".npmrc"
    npmrc.write_text("registry=http://mirror.example.org/\n")
    assert npmrc not in places.credentials({"HOME": str(tmp_path)})
    npmrc.write_text("//mirror.example.org/:_authToken=abc\n")
    assert npmrc in places.credentials({"HOME": str(tmp_path)})


def test_only_the_caches_of_installed_tools_are_made_and_none_holds_programs_or_settings(tmp_path):
    home = tmp_path / "home"
    (tmp_path / "cargo").touch(mode=0o755)
    caches = places.prepare_caches({"HOME": str(home), "PATH": str(tmp_path), "UV_CACHE_DIR": "/fast/uv"})

    assert sorted(path.relative_to(home).as_posix() for path in home.glob("*/*")) == [".cargo/git", ".cargo/registry"]
    assert "/fast/uv" in map(str, caches) and home / ".cache/uv" not in caches
    for kept in (".cargo/bin", ".cargo/config.toml", "go/bin", ".cache/pre-commit", ".cache/pypoetry/virtualenvs"):
        assert not any((home / kept).is_relative_to(cache) for cache in caches)
