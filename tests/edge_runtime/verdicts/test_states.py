import pytest

from edge_runtime.verdicts.states import Signal, State, transition

# A cell is the next state, and the first letter of its event: identified, unknown_device or identity Changed.
TABLE = """
            FITS      ALL_FAMILIAR  FITS_NOTHING  SIBLING     CONFIRMED  SETTLED  MISTAKEN  OTHER_CLASS  OTHER_STACK
UNDECIDED   LIKELY,i  ON_TRIAL,i    STRANGER,u    -           -          -        -         -            -
STRANGER    LIKELY,i  -             -             -           -          -        -         -            -
LEARNING    SURE,i    -             -             -           -          SURE,i   -         -            -
ON_TRIAL    LIKELY    -             STRANGER,u    ON_TRIAL,i  SURE       -        -         -            -
LIKELY      -         -             STRANGER,u    LIKELY,i    SURE       -        -         LIKELY,c     -
SURE        SURE,i    -             -             SURE,i      -          -        LIKELY,i  LIKELY,c     STRANGER,c
"""  # noqa: E501
EVENTS = {"": None, "i": "identified", "u": "unknown_device", "c": "identity_changed"}
SIGNALS, *ROWS = (line.split() for line in TABLE.strip().splitlines())


@pytest.mark.parametrize("state", State)
def test_each_signal_moves_a_state_as_the_table_says(state):
    _, *cells = next(row for row in ROWS if row[0] == state.name)
    expected = dict(zip(SIGNALS, cells, strict=True)) | {"NOTHING": "-"}
    for signal in Signal:
        after, _, event = expected[signal.name].replace("-", state.name).partition(",")
        assert transition(state, signal) == (State[after], EVENTS[event]), signal.name
