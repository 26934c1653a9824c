/* `check --host`. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "check/host.h"
#include "cli/check_live.h"
#include "cli/cli.h"
#include "emit/escape.h"

static const char *link_layer(const struct fs_host_port *port)
{
	if (port->ethernet)
		return "ethernet";
	return fs_technology(port->omni_path ? FS_OMNI_PATH : FS_INFINIBAND)->key;
}

static void write_json(struct fs_out *out, const struct fs_host *host,
		       const struct fs_findings *findings)
{
	struct fs_json json = { out, .indented_depth = 2 };

	fs_json_object(&json, NULL);
	fs_json_uint(&json, "schema", 1);
	fs_json_string(&json, "status", fs_findings_status(findings));
	fs_json_array(&json, "ports");
	for (const struct fs_host_port *port = host->ports; port < host->ports + host->count;
	     port++) {
		fs_json_object(&json, NULL);
		fs_json_string(&json, "node", port->ca);
		fs_json_guid(&json, "guid", port->guid);
		fs_json_uint(&json, "port", port->num);
		fs_json_string(&json, "technology", link_layer(port));
		fs_json_string(&json, "state", fs_port_state_name(port->state));
		fs_json_string(&json, "rate",
			       port->state > FS_DOWN && *port->rate ? port->rate : NULL);
		fs_json_string(&json, "firmware", *port->firmware ? port->firmware : NULL);
		fs_json_end(&json);
	}
	fs_json_end(&json);
	fs_findings_json(&json, findings);
	fs_json_end(&json);
}

static void write_text(struct fs_out *out, const struct fs_host *host,
		       const struct fs_findings *findings, struct fs_findings_style style)
{
	fs_findings_verdict(out, findings, style);
	fs_out_char(out, '\n');
	for (const struct fs_host_port *port = host->ports; port < host->ports + host->count;
	     port++) {
		fs_out_textf(out, "%s port %u: %s, %s", port->ca, port->num, link_layer(port),
			     fs_port_state_name(port->state));
		if (port->state > FS_DOWN && *port->rate)
			fs_out_textf(out, ", %s", port->rate);
		if (port->pcie.speed > 0)
			fs_out_printf(out, ", PCIe x%u at %g GT/s", port->pcie.width,
				      port->pcie.speed);
		fs_out_char(out, '\n');
	}
	fs_findings_text(out, findings, style);
}

static int read_host(const struct fs_source *source, struct fs_host *host, struct fs_error *err)
{
	return fs_host_read(host, getenv("FABSCOPE_SYSFS") ?: "/sys", source->live.mad.ca,
			    source->live.mad.port, err);
}

int fs_check_this_host(const struct fs_source *source, const struct fs_settings *settings,
		       bool json, struct fs_findings_style style)
{
	struct fs_host before = { 0 }, host = { 0 };
	struct fs_findings findings = { 0 };
	struct fs_out out = fs_out_open(STDOUT_FILENO);
	struct fs_error err;
	bool twice = source->interval > 0;
	int status = twice ? read_host(source, &before, &err) : 0;

	if (!status && twice) {
		uint64_t ns = (uint64_t)(source->interval * 1e9);

		nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
	}
	if (!status && !(status = read_host(source, &host, &err))) {
		fs_host_judge(&host, twice ? &before : NULL, settings, &findings);
		fs_settings_silence(settings, &findings);
		fs_settings_report_unused(settings, &findings);
		fs_settings_silence(settings, &findings);
		status = fs_findings_rank(&findings) ? fs_fail_memory(&err) : 0;
	}
	if (!status && json)
		write_json(&out, &host, &findings);
	else if (!status)
		write_text(&out, &host, &findings, style);
	status =
		fs_cli_finish(&out, status ? fs_cli_fail(&err) : (int)fs_findings_worst(&findings));
	fs_findings_free(&findings);
	fs_host_free(&host);
	fs_host_free(&before);
	return status;
}
