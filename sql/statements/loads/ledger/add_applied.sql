insert into loads.applied values ($1);
