"""Each watches for one kind of misbehaviour, and tells an `IncidentState` of counts near their limits."""
