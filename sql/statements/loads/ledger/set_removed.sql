update loads.loads set is_removed = $2
where load_id = $1;
