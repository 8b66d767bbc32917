insert into misread by name select * from fresh;
