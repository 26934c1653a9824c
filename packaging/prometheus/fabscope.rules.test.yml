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

  - name: a link that two shards report is one alert
    interval: 1m
    input_series:
      - series: 'fabscope_alarm{instance="a",id="1",kind="link-flapping",severity="critical",node="leaf1",port="19"}'
        values: 1x5
      - series: 'fabscope_alarm{instance="b",id="2",kind="link-flapping",severity="critical",node="leaf1",port="19"}'
        values: 1x5
    alert_rule_test:
      - alertname: FabricAlarm
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kind: link-flapping, severity: critical, node: leaf1, port: "19"}
            exp_annotations:
              summary: link-flapping at leaf1 port 19
              description: '`fabscope console alarms` gives the evidence and what to do.'

  - name: each fault of a collector has its alert
    interval: 1m
    input_series:
      - {series: 'up{job="fabscope",instance="c"}', values: 0x70}
      - {series: 'fabscope_shard{job="fabscope",instance="a"}', values: 1x70}
      - {series: 'fabscope_shard{job="fabscope",instance="b"}', values: 1x70}
      - {series: 'fabscope_shards{job="fabscope",instance="a"}', values: 2x70}
      - {series: 'fabscope_shards{job="fabscope",instance="b"}', values: 2x70}
      - {series: 'fabscope_sweep_timestamp_seconds{instance="a"}', values: 60x70}
      - {series: 'fabscope_sweep_interval_seconds{instance="a"}', values: 1x70}
      - {series: 'fabscope_sweeps_total{instance="b"}', values: 0+40x70}
      - {series: 'fabscope_sweep_overruns_total{instance="b"}', values: 0+40x70}
      - {series: 'fabscope_ports_unread{instance="a"}', values: 60x70}
      - {series: 'fabscope_ports_watched{instance="a"}', values: 1000x70}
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
          - {labels: '{alertname="FabscopeHistoryNotSaved"}', value: 1}
          - {labels: '{alertname="FabscopeHookFailing"}', value: 1}
