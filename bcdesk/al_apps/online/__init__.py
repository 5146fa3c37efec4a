"""Installing an app in Business Central online, through the admin center's API or the automation API."""
