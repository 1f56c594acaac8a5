"""Reading a process's use of the machine, and printing it."""

import time
from pathlib import Path
from urllib.request import urlopen


def heading(text):
    print(text, flush=True)


def figure(name, value):
    print(f"  {name:<46}{value}", flush=True)


def memory_mib(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def cpu_during(pid, seconds):
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return cpu_seconds(pid) - before


def metric(port, name):
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        lines = page.read().decode().splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(name)), 0)


def show_stall(port):
    figure("longest stall of the loop", f"{metric(port, 'burstd_longest_stall') * 1000:.0f} ms")


def show_peak(pid, name="peak resident"):
    figure(name, f"{memory_mib(pid, 'VmHWM'):.1f} MiB")
