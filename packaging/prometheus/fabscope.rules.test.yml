# promtool test rules fabscope.rules.test.yml
rule_files: [fabscope.rules.yml]
evaluation_interval: 1m
tests:
  - name: two healthy shards raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="a"}', values: 1x70}
      - {series: 'fabscope_shard{job="fabscope",instance="a"}', values: 1x70}
      - {series: 'fabscope_shard{job="fabscope",instance="b"}', values: 2x70}
      - {series: 'fabscope_shards{job="fabscope",instance="a"}', values: 2x70}
      - {series: 'fabscope_shards{job="fabscope",instance="b"}', values: 2x70}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="a",lowest_switch="0x1"}', values: 1x70}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="b",lowest_switch="0x1"}', values: 1x70}
      - {series: 'fabscope_sweep_timestamp_seconds{instance="a"}', values: 0+60x70}
      - {series: 'fabscope_sweep_interval_seconds{instance="a"}', values: 1x70}
      - {series: 'fabscope_sweeps_total{instance="a"}', values: 0+60x70}
      - {series: 'fabscope_sweep_overruns_total{instance="a"}', values: 0+1x70}
      - {series: 'fabscope_ports_unread{instance="a"}', values: 20x70}
      - {series: 'fabscope_ports_watched{instance="a"}', values: 1000x70}
      - {series: 'fabscope_history_failures_total{instance="a"}', values: 3x70}
      - {series: 'fabscope_hook_failures_total{instance="a"}', values: 1x70}
      - {series: 'fabscope_hook_dropped_total{instance="a"}', values: 0x70}
      - {series: 'fabscope_alarm{kind="link-missing",severity="info"}', values: 1x70}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 70m, exp_samples: []}

  - name: whole fabrics raise nothing, with or without names, shards and labels of their own
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="a"}', values: 1x40}
      - {series: 'fabscope_shard{job="fabscope",instance="a"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="a"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="a",lowest_switch="0x1"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="b"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="b"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="b",lowest_switch="0x2"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="c",rack="1"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="c",rack="1"}', values: 2x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="c",rack="1",lowest_switch="0x3"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="d",rack="2"}', values: 2x10}
      - {series: 'fabscope_shards{job="fabscope",instance="d",rack="2"}', values: 2x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="d",rack="2",lowest_switch="0x3"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="e",fabric="compute"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="e",fabric="compute"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="e",fabric="compute",lowest_switch="0x1"}', values: 1x10}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 10m
        exp_samples: []

  - name: a shard that is missing or runs twice is blamed on its own fabric
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="a"}', values: 1x40}
      - {series: 'fabscope_shard{job="fabscope",instance="a",fabric="compute",site="north"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="a",fabric="compute",site="north"}', values: 2x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="a",fabric="compute",site="north",lowest_switch="0x1"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="b",fabric="storage"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="b",fabric="storage"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="b",fabric="storage",lowest_switch="0x2"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="c",fabric="test"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="c",fabric="test"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="c",fabric="test",lowest_switch="0x3"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="d",fabric="test"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="d",fabric="test"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="d",fabric="test",lowest_switch="0x3"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname, fabric, site) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="FabscopeShardsIncomplete",fabric="compute",site="north"}', value: 1}
          - {labels: '{alertname="FabscopeShardsIncomplete",fabric="test"}', value: 1}

  - name: a shard that stops answering is one alert, with its fabric's name
    interval: 1m
    input_series:
      - {series: 'fabscope_shard{job="fabscope",instance="a",fabric="compute"}', values: 1x30}
      - {series: 'fabscope_shards{job="fabscope",instance="a",fabric="compute"}', values: 2x30}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="a",fabric="compute",lowest_switch="0x1"}', values: 1x30}
      - {series: 'up{job="fabscope",instance="a"}', values: 1x30}
      - {series: 'up{job="fabscope",instance="b"}', values: 1 0x30}
      - {series: 'fabscope_sweep_timestamp_seconds{job="fabscope",instance="b",fabric="compute"}', values: 1 stale}
    promql_expr_test:
      - expr: count by (alertname, fabric, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="FabscopeDown",fabric="compute",instance="b"}', value: 1}

  - name: the same fault in two fabrics without names is two alerts
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="a"}', values: 1x40}
      - {series: 'fabscope_shard{job="fabscope",instance="a"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="a"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="a",lowest_switch="0x1"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="b"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="b"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="b",lowest_switch="0x2"}', values: 1x10}
      - {series: 'fabscope_alarm{job="fabscope",instance="a",id="1",key="no-manager",kind="no-manager",severity="critical"}', values: 1x10}
      - {series: 'fabscope_alarm{job="fabscope",instance="b",id="1",key="no-manager",kind="no-manager",severity="critical"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="FabricAlarm"}', value: 2}

  - name: an alarm pages until it is acknowledged, or its fault has long ended
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="a"}', values: 1x40}
      - {series: 'fabscope_alarm{job="fabscope",instance="a",severity="critical",key="holds"}', values: 1x40}
      - {series: 'fabscope_alarm_active{job="fabscope",instance="a",severity="critical",key="holds"}', values: 1x40}
      - {series: 'fabscope_alarm_acknowledged{job="fabscope",instance="a",severity="critical",key="holds"}', values: 0x40}
      - {series: 'fabscope_alarm_last_seen_timestamp_seconds{job="fabscope",instance="a",severity="critical",key="holds"}', values: 0x40}
      - {series: 'fabscope_alarm{job="fabscope",instance="a",severity="critical",key="acknowledged"}', values: 1x40}
      - {series: 'fabscope_alarm_active{job="fabscope",instance="a",severity="critical",key="acknowledged"}', values: 1x40}
      - {series: 'fabscope_alarm_acknowledged{job="fabscope",instance="a",severity="critical",key="acknowledged"}', values: 0x5 1x35}
      - {series: 'fabscope_alarm_last_seen_timestamp_seconds{job="fabscope",instance="a",severity="critical",key="acknowledged"}', values: 0+60x40}
      - {series: 'fabscope_alarm{job="fabscope",instance="a",severity="critical",key="ended"}', values: 1x40}
      - {series: 'fabscope_alarm_active{job="fabscope",instance="a",severity="critical",key="ended"}', values: 1x9 0x30}
      - {series: 'fabscope_alarm_acknowledged{job="fabscope",instance="a",severity="critical",key="ended"}', values: 0x40}
      - {series: 'fabscope_alarm_last_seen_timestamp_seconds{job="fabscope",instance="a",severity="critical",key="ended"}', values: 0x40}
      - {series: 'fabscope_alarm{job="fabscope",instance="a",severity="critical",key="brief"}', values: 1x40}
      - {series: 'fabscope_alarm_active{job="fabscope",instance="a",severity="critical",key="brief"}', values: 0x40}
      - {series: 'fabscope_alarm_acknowledged{job="fabscope",instance="a",severity="critical",key="brief"}', values: 0x40}
      - {series: 'fabscope_alarm_last_seen_timestamp_seconds{job="fabscope",instance="a",severity="critical",key="brief"}', values: 0x40}
    promql_expr_test:
      - expr: count by (key) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{key="holds"}', value: 1}
          - {labels: '{key="acknowledged"}', value: 1}
          - {labels: '{key="ended"}', value: 1}
          - {labels: '{key="brief"}', value: 1}
      - expr: count by (key) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{key="holds"}', value: 1}
          - {labels: '{key="ended"}', value: 1}
      - expr: count by (key) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{key="holds"}', value: 1}

  - name: a dead switch is one alert, though another shard cannot read its ports
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="a"}', values: 1x40}
      - {series: 'fabscope_shard{job="fabscope",instance="a"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="a"}', values: 2x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="a",lowest_switch="0x1"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="b"}', values: 2x10}
      - {series: 'fabscope_shards{job="fabscope",instance="b"}', values: 2x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="b",lowest_switch="0x1"}', values: 1x10}
      - {series: 'fabscope_shard{job="fabscope",instance="c"}', values: 1x10}
      - {series: 'fabscope_shards{job="fabscope",instance="c"}', values: 1x10}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="c",lowest_switch="0x2"}', values: 1x10}
      - {series: 'fabscope_alarm{job="fabscope",instance="a",kind="node-unresponsive",severity="critical"}', values: 1x10}
      - {series: 'fabscope_alarm_active{job="fabscope",instance="a",kind="node-unresponsive",severity="critical"}', values: 1x10}
      - {series: 'fabscope_alarm_acknowledged{job="fabscope",instance="a",kind="node-unresponsive",severity="critical"}', values: 0x10}
      - {series: 'fabscope_alarm_last_seen_timestamp_seconds{job="fabscope",instance="a",kind="node-unresponsive",severity="critical"}', values: 0x10}
      - {series: 'fabscope_ports_unread{job="fabscope",instance="b"}', values: 40x10}
      - {series: 'fabscope_ports_watched{job="fabscope",instance="b"}', values: 100x10}
      - {series: 'fabscope_ports_unread{job="fabscope",instance="c"}', values: 40x10}
      - {series: 'fabscope_ports_watched{job="fabscope",instance="c"}', values: 100x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="FabricAlarm"}', value: 1}
          - {labels: '{alertname="FabscopePortsUnread",instance="c"}', value: 1}

  - name: a link that two shards report is one alert with the site's labels, which either can acknowledge
    interval: 1m
    input_series:
      - {series: 'fabscope_shards{job="fabscope",instance="a"}', values: 2x5}
      - {series: 'fabscope_alarm{job="fabscope",instance="a",fabric="compute",site="north",id="1",kind="link-flapping",severity="critical",node="leaf1",port="19"}', values: 1x5}
      - {series: 'fabscope_shards{job="fabscope",instance="b"}', values: 2x5}
      - {series: 'fabscope_alarm{job="fabscope",instance="b",fabric="compute",site="north",id="2",kind="link-flapping",severity="critical",node="leaf1",port="19"}', values: 1x5}
      - {series: 'fabscope_alarm_acknowledged{job="fabscope",instance="b",fabric="compute",site="north",id="2",kind="link-flapping",severity="critical",node="leaf1",port="19"}', values: 0x2 1x2}
    alert_rule_test:
      - alertname: FabricAlarm
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: fabscope, fabric: compute, site: north, kind: link-flapping, severity: critical, node: leaf1, port: "19"}
            exp_annotations:
              summary: 'compute: link-flapping at leaf1 port 19'
              description: '`fabscope console alarms` gives the evidence and what to do.'
      - {alertname: FabricAlarm, eval_time: 4m, exp_alerts: []}

  - name: each fault of a collector has its alert
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="c",fabric="other"}', values: 0x70}
      - {series: 'fabscope_shard{job="fabscope",instance="a"}', values: 1x70}
      - {series: 'fabscope_shard{job="fabscope",instance="b"}', values: 1x70}
      - {series: 'fabscope_shards{job="fabscope",instance="a"}', values: 2x70}
      - {series: 'fabscope_shards{job="fabscope",instance="b"}', values: 2x70}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="a",lowest_switch="0x1"}', values: 1x70}
      - {series: 'fabscope_subnet_info{job="fabscope",instance="b",lowest_switch="0x1"}', values: 1x70}
      - {series: 'fabscope_sweep_timestamp_seconds{instance="a"}', values: 60x70}
      - {series: 'fabscope_sweep_interval_seconds{instance="a"}', values: 1x70}
      - {series: 'fabscope_sweeps_total{instance="b"}', values: 0+40x70}
      - {series: 'fabscope_sweep_overruns_total{instance="b"}', values: 0+40x70}
      - {series: 'fabscope_ports_unread{instance="a"}', values: 60x70}
      - {series: 'fabscope_ports_watched{instance="a"}', values: 1000x70}
      - {series: 'fabscope_phy_ports_unread{instance="a"}', values: 60x70}
      - {series: 'fabscope_phy_ports_read{instance="a"}', values: 900x70}
      - {series: 'fabscope_phy_ports_unread{instance="b"}', values: 0x70}
      - {series: 'fabscope_phy_ports_read{instance="b"}', values: 0x70}
      - {series: 'fabscope_history_failures_total{instance="a"}', values: 0+60x70}
      - {series: 'fabscope_hook_failures_total{instance="a"}', values: 0x70}
      - {series: 'fabscope_hook_dropped_total{instance="a"}', values: 0+1x70}
      - {series: 'fabscope_port_saturated{counter="symbol_errors"}', values: 1x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="FabricCounterStuck"}', value: 1}
          - {labels: '{alertname="FabscopeDown"}', value: 1}
          - {labels: '{alertname="FabscopeNotSweeping"}', value: 1}
          - {labels: '{alertname="FabscopeShardsIncomplete"}', value: 1}
          - {labels: '{alertname="FabscopeSweepsLate"}', value: 1}
          - {labels: '{alertname="FabscopePortsUnread"}', value: 1}
          - {labels: '{alertname="FabscopePhyUnread"}', value: 1}
          - {labels: '{alertname="FabscopeHistoryNotSaved"}', value: 1}
          - {labels: '{alertname="FabscopeHookFailing"}', value: 1}
