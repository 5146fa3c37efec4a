"""Setting BC's own figures beside the views', and checking that BC's books tie. Nothing here writes."""
