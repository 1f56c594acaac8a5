"""The test lab: a real control plane, played kubelets, and strict stand-ins for providers."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
