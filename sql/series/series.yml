models:
  - name: readings
    columns:
      - {name: ts, description: "The start of the interval, in UTC."}
      - {name: known_at, description: When the whole reading became known.}
      - {name: kwh, description: The energy as measured. NULL unless readings cover the whole interval.}
      - {name: quality, description: "ok, missing, partial, spread, spike, zero or stuck."}
      - {name: usable_kwh, description: "The energy, if it is no fault and was known when the interval ended."}
  - name: load_filled
    columns:
      - {name: ts, description: "The start of the interval, in UTC."}
      - {name: known_at, description: The first origin that may use this row.}
      - {name: kwh, description: "The usable reading, or an earlier one in its place. NULL until it is known."}
      - {name: is_filled, description: Whether kwh stands in for a gap or a fault.}
  - name: calendar
    columns:
      - {name: local_time, description: "The interval's start on the meter's wall clock."}
      - {name: weekday, description: "From 1 for Monday to 7 for Sunday."}
      - {name: is_holiday, description: Whether the day is a public holiday.}
      - {name: is_closed, description: "What a calendar says, and otherwise true on weekends and public holidays."}
      - {name: is_workday, description: "Whether the day is neither closed, a weekend nor a public holiday."}
      - {name: is_declared_closed, description: "What a calendar or a closure says of the day. NULL where none speaks."}
      - {name: is_weekend, description: "By the country of the meter's holidays, and otherwise Saturday and Sunday."}
