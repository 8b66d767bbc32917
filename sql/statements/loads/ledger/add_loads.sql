-- One load for each of the files $2, numbered from $1.
insert into loads.loads select $1 - 1 + generate_subscripts($2, 1), unnest($2), now(), false;
