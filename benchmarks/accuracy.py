"""`python -m benchmarks.accuracy [PROTOCOL...]`: the accuracy figures of docs/benchmarks.md."""

import click

from benchmarks.protocols import (
    everyday,
    identification,
    modern_home,
    rejection,
    self_taught,
    training_captures,
)

PROTOCOLS = {
    "types": identification.types,
    "addresses": identification.addresses,
    "spoofing": rejection.spoofing,
    "types27": identification.types27,
    "second-unit": identification.second_unit,
    "vendors": rejection.vendors,
    "siblings": rejection.siblings,
    "homes": rejection.homes,
    "week": everyday.week,
    "madea": modern_home.madea,
    "training-captures": training_captures.training_captures,
    "across": everyday.across,
    "attacks": everyday.attacks,
    "self-taught": self_taught.homes,
    "newcomers": self_taught.newcomers,
    "self-taught-attacks": self_taught.attacks,
}


@click.command()
@click.argument("protocols", nargs=-1, type=click.Choice(list(PROTOCOLS)))
def main(protocols: tuple[str, ...]) -> None:
    """Run the named protocols, or all of them."""
    for protocol in protocols or PROTOCOLS:
        PROTOCOLS[protocol]()


if __name__ == "__main__":
    main()
