-- Calendars and tables are rewritten whole.
insert into changes (kind) values ($1);
