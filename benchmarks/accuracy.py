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
from edge_runtime.verdicts.policy import POLICY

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
    "first-hour": modern_home.first_hour,
    "from-gateway": modern_home.from_gateway,
    "training-captures": training_captures.training_captures,
    "across": everyday.across,
    "attacks": everyday.attacks,
    "self-taught": self_taught.homes,
    "newcomers": self_taught.newcomers,
    "products": self_taught.products,
    "self-taught-attacks": self_taught.attacks,
}
EVIDENCE = {
    "both": (POLICY.network_points, POLICY.profile_points),
    "network": (POLICY.network_points, 0.0),
    "profiles": (0.0, POLICY.profile_points),
}


@click.command()
@click.argument("protocols", nargs=-1, type=click.Choice(list(PROTOCOLS)))
@click.option(
    "--apart", is_flag=True, help="Repeat each with the network's evidence alone, and the profiles'."
)
def main(protocols: tuple[str, ...], apart: bool) -> None:
    """Run the named protocols, or all of them."""
    for protocol in protocols or PROTOCOLS:
        for name, points in EVIDENCE.items() if apart else [("both", EVIDENCE["both"])]:
            POLICY.network_points, POLICY.profile_points = points
            click.echo(f"\n== {protocol}, evidence: {name}")
            PROTOCOLS[protocol]()


if __name__ == "__main__":
    main()
