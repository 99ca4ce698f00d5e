"""Every setting, with its default. A value's type is the setting's type."""

DEFAULTS = {
    "server": {"host": "127.0.0.1", "port": 8080, "workers": 4, "allowed_origins": []},
    "database": {
        "name": "app",
        "timeout": 2.5,
        "pool": {"size": 10, "overflow": 5, "recycle": True},
    },
    "logging": {"level": "info", "handlers": ["console"]},
}
