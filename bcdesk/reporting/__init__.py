"""Reports over the copy: the rpt_ views, and what is built on them."""
