"""Each rule of test/layers.py, broken in a small made-up tree."""

import subprocess
import sys

import pytest

import layers


def unit(name, *includes, header="", source=""):
    """A .c file and its header, which keep every rule until something is added to them."""
    function = name.replace("/", "_")
    lines = "".join(f'#include "{each}.h"\n' for each in (name, *includes))
    return {
        f"{name}.h": f"#pragma once\nint {function}(void);\n{header}\n",
        f"{name}.c": f"{lines}{source}\nint {function}(void)\n{{\n\treturn 0;\n}}\n",
    }


@pytest.fixture
def check(tmp_path):
    def write_and_check(*trees):
        for tree in trees:
            for name, text in tree.items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)
        return [
            line.removeprefix(str(tmp_path)).lstrip("/: ") for line in layers.mistakes(tmp_path)
        ]

    return write_and_check


@pytest.mark.parametrize(
    "user, used",
    [
        ("plan", "base"),
        ("provider", "kube"),
        ("config", "provider"),
        ("fleet", "config"),
        ("report", "fleet"),
        ("report", "plan"),
        ("ctl", "report"),
        ("cli", "ctl"),
    ],
)
def test_includes_go_down_and_never_up(check, user, used):
    assert check(unit(f"{user}/a", f"{used}/b"), unit(f"{used}/b")) == []
    assert check(unit(f"{used}/c", f"{user}/a")) == [f"{used}/c.c: {used} may not include {user}"]


@pytest.mark.parametrize("user, used", [("plan", "sys"), ("provider", "fit"), ("fleet", "plan")])
def test_includes_do_not_go_sideways(check, user, used):
    assert check(unit(f"{user}/a", f"{used}/b")) == [f"{user}/a.c: {user} may not include {used}"]


@pytest.mark.parametrize("path", ["b", "../sys/b", "plan/../sys/b"])
def test_relative_include(check, path):
    assert check(unit("plan/a", path)) == [
        f'plan/a.c: includes "{path}.h"; name a header by its path from src/'
    ]


def test_unknown_folder(check):
    assert check({"misc/a.h": ""}) == [
        "misc/a.h: its folder has no place among the layers of test/layers.py"
    ]


def test_only_os_files_call_the_system(check):
    trees = [unit(name, source="#include <unistd.h>") for name in ("plan/a", "sys/a", "sys/os_a")]
    assert check(*trees) == [
        "plan/a.c: only src/sys/os*.c may call the system",
        "sys/a.c: only src/sys/os*.c may call the system",
    ]


def test_source_needs_a_header_unless_it_defines_main(check):
    assert check(
        {"cli/start.c": "int main(void)\n{\n}\n", "cli/main.c": "int other(void)\n{\n}\n"}
    ) == ["cli/main.c: has no header of its own"]


def test_source_includes_its_header(check):
    assert check({"base/a.h": "", "base/a.c": ""}) == ["base/a.c: does not include its own header"]


DECLARATIONS = [
    "int base_b(void);",
    "extern int base_b(void);",
    "const struct b *base_b(int (*each)(int, int),\n\tconst char *format, ...) PRINTF(2, 3);",
    "__attribute__((noreturn)) void base_b(void);",
    "typedef int getter(void);\ngetter base_b;",
]


@pytest.mark.parametrize("declaration", DECLARATIONS)
def test_header_declares_the_function_of_another(check, declaration):
    assert check(unit("base/a", header=declaration), unit("base/b")) == [
        "base/a.h: declares base_b, which belongs in base/b.h"
    ]


def test_header_declares_the_variable_of_another(check):
    assert check(
        unit("base/a", header="extern const struct key ours[], theirs[2];", source="int ours[1];"),
        unit("base/b", source="const struct key theirs[] = { { 1, 2 }, { 3, 4 } };"),
    ) == ["base/a.h: declares theirs, which belongs in base/b.h"]


def test_header_declares_what_nothing_defines(check):
    assert check(unit("base/a", header="void lost(void);")) == [
        "base/a.h: declares lost, which base/a.c does not define"
    ]


@pytest.mark.parametrize(
    "declaration",
    [
        *DECLARATIONS,
        "static void f(void)\n{\n\tint base_b(void);\n}",
        "static void f(void)\n{\n\tif (1) {\n\t\textern int base_b(void);\n\t}\n}",
    ],
)
def test_declaration_by_hand(check, declaration):
    assert check(unit("base/a", source=declaration), unit("base/b")) == [
        "base/a.c: declares base_b by hand; include its header"
    ]


def test_what_only_looks_like_a_declaration(check):
    header = """
        /* int base_b(void);
        #include "cli/a.h" */
        #define CALL(x) \\
            int base_b(x);
        struct later;
        enum { ONE, TWO };
        struct calls { int (*base_b)(void); VEC(int) numbers; };
        typedef void step(int);
        extern void (*hook)(int);
        _Static_assert(sizeof(int) == 4, "int base_b(void);");
        static inline int twice(void) { return 2 * base_b(); }
    """
    source = """
        void (*hook)(int);
        step *next_step;
        static int ahead(int depth);
        static int ahead(int depth)
        {
            char brace = '}';
            int sum = depth *
                base_b();
            if (depth) base_b(); else base_b();
            VEC_EACH(item, &all)
                base_b();
            return base_b();
        }
    """
    assert check(unit("base/a", "base/b", header=header, source=source), unit("base/b")) == []


def test_cycle_of_includes(check):
    assert check(
        unit("fit/a", "fit/b"),
        unit("fit/b", "fit/c"),
        unit("fit/c", "fit/a"),
        unit("fit/d", "fit/a"),
    ) == ["a cycle: fit/a -> fit/b -> fit/c -> fit/a"]


def test_cycle_through_a_lone_header(check):
    assert check(unit("fit/a", "fit/types"), {"fit/types.h": '#include "fit/a.h"\n'}) == [
        "a cycle: fit/a -> fit/types -> fit/a"
    ]


def test_cycle_of_calls_without_an_include(check):
    found = check(unit("fit/a", "fit/b"), unit("fit/b", source="int fit_a(void);"))
    assert "a cycle: fit/a -> fit/b -> fit/a" in found


def test_every_cycle_is_shown(check):
    pairs = ("a", "b"), ("b", "a"), ("c", "d"), ("d", "c")
    assert check(*(unit(f"fit/{user}", f"fit/{used}") for user, used in pairs)) == [
        "a cycle: fit/a -> fit/b -> fit/a",
        "a cycle: fit/c -> fit/d -> fit/c",
    ]


def test_two_ways_to_one_file_are_no_cycle(check):
    assert check(unit("fit/a", "fit/b", "fit/c"), unit("fit/b", "fit/c"), unit("fit/c")) == []


@pytest.mark.parametrize("name", ["http_send", "conn_open", "child_start", "socket_write"])
@pytest.mark.parametrize(
    "use", ["static void f(void) { NAME(0); }", "static void *f = NAME;", "#define SEND NAME"]
)
def test_provider_sends_only_through_the_helpers(check, name, use):
    source = use.replace("NAME", name)
    assert check(
        unit("provider/helper", source=source),
        unit("provider/cloud/direct", source=source),
        unit("provider/cloud/polite", source=f'/* {name} */ static char *my_{name} = "{name}";'),
    ) == [
        f"provider/cloud/direct.c: uses {name}; "
        "a provider sends through the helpers in src/provider/*.c"
    ]


def test_exit_status(check, tmp_path):
    def run():
        command = [sys.executable, layers.__file__, tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    check(unit("fit/a", "fit/b"), unit("fit/b"))
    assert run().returncode == 0
    check(unit("fit/b", "fit/a"))
    failed = run()
    assert failed.returncode == 1
    assert "a cycle: fit/a -> fit/b -> fit/a" in failed.stderr
