"""Show versions and devices, and try every back end."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.cli.doctor import report

    return report()
