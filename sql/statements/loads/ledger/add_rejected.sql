insert into loads.rejected select $2, line, value, reason, $1 from fresh;
