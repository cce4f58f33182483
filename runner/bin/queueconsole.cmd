@"%QUEUECONSOLE_PYTHON%" -E -P -m queueconsole %*
