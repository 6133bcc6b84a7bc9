"""Unattended listening, MQTT and Wyoming."""
