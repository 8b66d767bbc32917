delete from loads.applied;
