defaults: [offline, _self_]

mode: online
