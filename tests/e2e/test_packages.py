"""What is installed: the .deb, `cmake --install`, the man page, the completions and the unit."""

import os
import pty
import re
import select
import signal
import subprocess

import pytest
from harness import ROOT, Varve, json_lines

pytestmark = [pytest.mark.peers, pytest.mark.xdist_group("packages")]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def dpkg(root, *arguments):
    """On a scratch root, whose libraries are this machine's."""
    forced = ("--force-depends", "--force-script-chrootless")
    as_root = ("fakeroot",) if os.geteuid() != 0 else ()
    path = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    command = (*as_root, "dpkg", f"--root={root}", f"--log={root}/dpkg.log", *forced, *arguments)
    run(*command, env=os.environ | path)


def install(package, root):
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg(root, "--install", package)
    return root


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return run(ROOT / "scripts" / "package", tmp_path_factory.mktemp("deb")).stdout.strip()


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    return install(package, tmp_path_factory.mktemp("root"))


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """Each command's flags, the global ones too, as `varve help` shows them."""
    varve = Varve(tmp_path_factory.mktemp("help"))
    listing = varve.run("help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+(?: \w+)?)  ", listing, re.MULTILINE)
    assert {"serve", "topic list"} < set(names)
    return {
        name: set(
            re.findall(r"^  (-[-\w]+)", varve.run("help", *name.split()).stdout, re.MULTILINE)
        )
        for name in names
    }


def imports_and_queries(binary, directory):
    events = json_lines({"time": f"2025-01-15T10:00:0{n}Z", "n": n} for n in range(5))
    (directory / "events.jsonl").write_text(events)
    place = {"cwd": directory, "env": {}}
    run(binary, "import", "events.jsonl", "--table", "t", **place)
    answer = run(binary, "query", "SELECT sum(n) AS total FROM t", "--format", "csv", **place)
    assert answer.stdout == "total\n10\n"


def test_the_deb_imports_and_queries(root, tmp_path):
    imports_and_queries(root / "usr/bin/varve", tmp_path)


def test_the_deb_depends_on_every_library_that_it_loads(package, root):
    depends = set(re.findall(r"[\w.+-]+", run("dpkg-deb", "--field", package, "Depends").stdout))
    libraries = re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", root / "usr/bin/varve").stdout)
    loaded_on_demand = (ROOT / "src/base/on_demand.c").read_text()
    libraries += re.findall(r'"(lib\w+\.so\.\d+)"', loaded_on_demand)
    owners = run("dpkg", "--search", *(f"*-linux-gnu/{name}" for name in libraries)).stdout
    assert {"librdkafka1", "tzdata"} | set(
        re.findall(r"^([^: ]+):", owners, re.MULTILINE)
    ) <= depends


def test_the_deb_makes_its_user_and_never_removes_data(package, tmp_path):
    root = install(package, tmp_path)
    [user] = re.findall(r"^varve:.*", (root / "etc/passwd").read_text(), re.MULTILINE)
    assert user.endswith(":/var/lib/varve:/usr/sbin/nologin")
    assert (root / "etc/varve").stat().st_mode & 0o777 == 0o750
    assert os.geteuid() != 0 or (root / "etc/varve").stat().st_gid == int(user.split(":")[3])
    settings = root / "etc/varve/varve.yaml"
    settings.write_text("project: mine\n")
    (root / "var/lib/varve").mkdir()
    dpkg(root, "--install", package)
    assert settings.read_text() == "project: mine\n"
    dpkg(root, "--purge", "varve")
    assert not (root / "usr/bin/varve").exists()
    assert (root / "var/lib/varve").is_dir()


def test_the_packaged_settings_serve(root, varve):
    packaged = {"VARVE_CONFIG": str(root / "etc/varve/varve.yaml"), "VARVE_DATA_DIR": "data"}
    varve.serve(env=packaged).stop()


def test_systemd_accepts_the_unit(tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path)
    unit = tmp_path / "lib/systemd/system/varve.service"
    assert f'ExecStart="{tmp_path}/bin/varve" serve' in unit.read_text()
    manuals = os.environ | {"MANPATH": str(tmp_path / "share/man")}
    verified = run("systemd-analyze", "verify", unit, env=manuals)
    assert "varve" not in verified.stdout + verified.stderr
    # The exposure goes from 0 to 100.
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_man_page_has_every_command_and_flag(root, commands):
    page = root / "usr/share/man/man1/varve.1.gz"
    shown = run("man", "--warnings=w", "-l", page, env=os.environ | {"MANWIDTH": "80"})
    assert shown.stderr == ""
    options, rest = shown.stdout.split("\nCOMMANDS\n")
    sections = re.split(r"^   varve ", rest, flags=re.MULTILINE)[1:]
    for (name, flags), section in zip(commands.items(), sections, strict=True):
        assert section.startswith(name)
        assert flags <= set(re.findall(r"^ {7}(-[-\w]+)", options + section, re.MULTILINE))
    assert "'%d/%m/%Y %H:%M'" in " ".join(rest.split())


class Shell:
    """An interactive shell on a terminal, which is typed at."""

    def __init__(self, name, root, directory):
        self.screen, terminal = pty.openpty()
        share = root / "usr/share"
        if name == "bash":
            arguments = ("--norc", "-i")
            set_up = (
                f"source {share}/bash-completion/completions/varve; "
                "bind 'set show-all-if-ambiguous on'; bind 'set page-completions off'; "
                """bind -x '"\\C-t": printf "<<%s>%s\\n" "$READLINE_LINE" ">"'"""
            )
        else:
            arguments = ("-f", "-i")
            set_up = (
                f"fpath+=({share}/zsh/vendor-completions); autoload compinit; compinit -u -D; "
                "bindkey -e; setopt no_list_ambiguous; "
                """show() { printf "<<%s>%s\\n" "$BUFFER" ">" }; zle -N show; bindkey '^T' show"""
            )
        self.process = subprocess.Popen(
            ("setsid", "--ctty", name, *arguments),
            cwd=directory,
            env={"PATH": os.environ["PATH"], "TERM": "xterm", "HOME": str(directory)},
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        )
        os.close(terminal)
        self.type(f"stty cols 200 rows 200; {set_up}; PS1='rea''dy: '\n", "ready: ")

    def type(self, keys, until):
        os.write(self.screen, keys.encode())
        shown = ""
        while until not in shown:
            assert select.select([self.screen], [], [], 60)[0], shown
            shown += os.read(self.screen, 65536).decode()
        return re.sub(r"\x1b\[[\d;?]*\w", " ", shown)

    def complete(self, line):
        """The line after Tab, and the words that were shown."""
        shown = self.type(f"\x15{line}\t\x14", ">>")
        return re.search("<<(.*)>>", shown)[1].rstrip(), set(shown.split())


@pytest.fixture(params=["bash", "zsh"])
def shell(request, root, tmp_path):
    shell = Shell(request.param, root, tmp_path)
    yield shell
    shell.process.send_signal(signal.SIGKILL)
    shell.process.wait()
    os.close(shell.screen)


def test_completion_offers_every_command_and_flag(shell, commands):
    assert {name.split()[0] for name in commands} <= shell.complete("varve ")[1]
    for name, flags in commands.items():
        offered = {word for word in shell.complete(f"varve {name} -")[1] if word.startswith("-")}
        assert flags <= offered, name
        assert ("--listen" in offered) == (name == "serve")


def test_completion_of_words_and_values(shell, tmp_path):
    (tmp_path / "my events.jsonl").touch()
    (tmp_path / "my-folder").mkdir()
    for typed, completed in [
        ("varve imp", "varve import"),
        ("varve topic desc", "varve topic describe"),
        ("varve help table par", "varve help table parts"),
        ("varve --env topic group res", "varve --env topic group reset"),
        ("varve --env=a group --format json res", "varve --env=a group --format json reset"),
        ("varve query --li", "varve query --live"),
        ("varve query --format j", "varve query --format json"),
        ("varve query --format=c", "varve query --format=csv"),
        ("varve vacuum --dry-run re", "varve vacuum --dry-run rejects"),
        ("varve logs --level w", "varve logs --level warning"),
        ("varve produce t --acks a", "varve produce t --acks all"),
        ("varve produce -X a=b t my\\ ", "varve produce -X a=b t my\\ events.jsonl"),
        ("varve produce my\\ ", "varve produce my\\"),
        ("varve import a b my\\ ", "varve import a b my\\ events.jsonl"),
        (
            "varve serve --http [::1]:80 --data-dir my",
            "varve serve --http [::1]:80 --data-dir my-folder/",
        ),
    ]:
        assert shell.complete(typed)[0] == completed


@pytest.mark.slow
def test_lintian_has_no_complaint(package):
    run("lintian", "--fail-on", "error,warning", package)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_clone_builds_installs_and_runs_without_its_source(tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    run("git", "clone", "--quiet", ROOT.as_uri(), source)
    run(source / "scripts" / "build")
    run("cmake", "--install", source / "build", "--prefix", prefix)
    source.rename(tmp_path / "gone")
    imports_and_queries(prefix / "bin/varve", tmp_path)
