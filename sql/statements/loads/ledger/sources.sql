select source_id, kind, settings, project_zone, is_active
from loads.sources
order by is_active desc, source_id asc;
