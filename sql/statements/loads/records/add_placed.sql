insert into placed by name select * from fresh;
