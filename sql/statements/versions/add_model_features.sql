-- Records the names and versions of the SQL models that model version $1 was trained on.
insert into output.model_features select $1, unnest($2), unnest($3)
