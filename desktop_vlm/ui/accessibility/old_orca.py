from desktop_vlm.ui.accessibility.announcer import NotificationFallback

OldOrca = NotificationFallback
