"""`make reference`: writes the key tables into docs/configuration.md and burstd.conf(5)."""

import subprocess

from lab import ROOT


def tables():
    printed = subprocess.check_output([ROOT / "build/san/drivers/keys"], text=True)
    for block in ("\n" + printed).split("\n# ")[1:]:
        heading, *rows = block.splitlines()
        yield heading, [row.split("\t") for row in rows]


def markdown():
    for heading, rows in tables():
        yield f"\n### {heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n"
        for name, default, variable, meaning in rows:
            defaults = [
                variable and f"`${variable}`",
                default if default in ("", "required") else f"`{default}`",
            ]
            yield f"| `{name}` | {', else '.join(filter(None, defaults))} | {meaning} |\n"


def roff():
    for heading, rows in tables():
        yield f'.SS "{heading}"\n'
        for name, default, variable, meaning in rows:
            defaults = ", else ".join(filter(None, [variable and f"${variable}", default]))
            yield f".TP\n.B {name}\n\\&{meaning}{f' ({defaults})' if defaults else ''}\n"


def pages():
    """Each path and its text. What stands before each page's heading of keys is written by hand."""
    made = {"configuration.md": ("## Keys\n", markdown()), "burstd.conf.5": (".SH KEYS\n", roff())}
    for name, (heading, lines) in made.items():
        path = ROOT / "docs" / name
        yield path, path.read_text().split(heading)[0] + heading + "".join(lines)


if __name__ == "__main__":
    for page, text in pages():
        page.write_text(text)
