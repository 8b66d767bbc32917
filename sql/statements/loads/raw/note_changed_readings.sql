-- Tells each target of the feature store how far back it must look for changes.
update store.tables set stale_from = least(stale_from, (select min(opens)::timestamptz from windows))
where list_contains(parents, 'loaded readings');
