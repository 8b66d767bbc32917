-- One row: about how many intervals the meters have from an instant on.
select sum(greatest(epoch(as_of) - epoch(greatest(first_ts, $1)), 0) // resolution_seconds)::bigint from {facts}.meters
