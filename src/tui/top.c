/* The two screens of `top`, and their keys. */
#include "tui/top.h"

#include <curses.h>
#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

#include "model/link_errors.h"
#include "model/load.h"
#include "perfmgr/figures.h"

enum { POLL_MS = 200, ESCAPE = 27, LIST_HEAD = 3, FIGURES_WIDTH = 46, LATE_MS = 5000 };

static const uint64_t spans_s[] = { 30, 120, 600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600 };

struct screen {
	struct fs_top *top;
	struct fs_out line; /* the one being written */
	int y;
	int cursor, first_row;
	unsigned span;
	bool searching, paused, quitting, utf8;
};

/* Draws the line that was written, cut to the screen's width. */
static void end_line(struct screen *s, attr_t look)
{
	struct fs_out cut = fs_out_open(FS_OUT_MEMORY);

	fs_out_name(&cut, fs_out_string(&s->line), COLS);
	attrset(look);
	if (s->y < LINES)
		mvaddstr(s->y++, 0, fs_out_string(&cut));
	fs_out_close(&cut);
	s->line.used = 0;
}

static void draw_title(struct screen *s)
{
	const struct fs_sweep *now = &s->top->now.sweep;
	int64_t age = fs_wall_ms() - now->time_ms,
		interval = now->clock_ms - s->top->before.sweep.clock_ms;

	fs_out_printf(&s->line, "fabscope top  %s  ",
		      now->id ? fs_time_local(now->time_ms).text : "waiting for a sweep");
	if (s->paused)
		fs_out_str(&s->line, "PAUSED  ");
	else if (now->id && age > 2 * interval + LATE_MS)
		fs_out_printf(&s->line, "NO SWEEP FOR %s  ", fs_figure_span(age).text);
	fs_out_str(&s->line, s->top->f.subnet ?: "");
	end_line(s, A_BOLD);
}

static void draw_keys(struct screen *s, const char *keys)
{
	s->y = LINES - 1;
	fs_out_str(&s->line, keys);
	end_line(s, A_REVERSE);
}

static void put_end(struct screen *s, const struct fs_port *port, int width)
{
	fs_out_name(&s->line, fs_port_node(&s->top->f, port)->name, width);
	fs_out_printf(&s->line, " %3u ", port->num);
}

/* The chosen figure at both ends, and where it has come from if it is getting worse. */
static bool put_figures(struct screen *s, const struct fs_port *port)
{
	const struct fs_port *ends[] = { port, fs_port_peer(&s->top->f, port) };
	enum fs_phy_figure id = s->top->figure;
	const struct fs_phy_trend *trend = NULL;

	for (unsigned side = 0; side < 2; side++) {
		double value = ends[1] ? fs_phy_figure(&s->top->f, ends[side], id) : NAN;

		fs_out_printf(&s->line, "%9s ", fs_phy_figure_text(id, value).text);
		if (!trend && ends[side] && ends[side]->phy_trend &&
		    ends[side]->phy_trend->hours[id])
			trend = ends[side]->phy_trend;
	}
	if (trend)
		fs_out_printf(&s->line, " from %s in %.1f d",
			      fs_phy_figure_text(id, trend->from[id]).text,
			      trend->hours[id] / 24.0);
	return trend;
}

static void draw_row(struct screen *s, const struct fs_top_row *row, int width, attr_t look)
{
	const struct fs_port *port = &s->top->f.ports[row->port];
	char errors[24], downs[24];

	put_end(s, port, width);
	if (port->peer == FS_NONE)
		fs_out_name(&s->line, port->state > FS_DOWN ? "(no answer)" : "(down)", width + 5);
	else
		put_end(s, fs_port_peer(&s->top->f, port), width);
	if (s->top->order == FS_TOP_FIGURE) {
		end_line(s, look | (put_figures(s, port) ? A_BOLD : A_NORMAL));
		return;
	}
	snprintf(errors, sizeof(errors), "%s%" PRIu64, row->stuck ? ">=" : "", row->errors);
	snprintf(downs, sizeof(downs), "%s%" PRIu64, row->downs_stuck ? ">=" : "", row->downs);
	fs_out_printf(&s->line, "%9s %9s %4s %4s %5s %9s", fs_figure_rate(row->sent).text,
		      fs_figure_rate(row->received).text, fs_figure_share(row->busy).text,
		      fs_figure_share(row->wait).text, downs,
		      row->unread && !row->errors ? "not read" : errors);
	bool troubled = row->errors || row->stuck || row->downs || row->downs_stuck || row->unread;

	end_line(s, look | (troubled ? A_BOLD : A_NORMAL));
}

static void draw_list(struct screen *s)
{
	static const char *const orders[] = { "Busiest", "Most congested", "Most erring" };
	const struct fs_top *top = s->top;
	int height = FS_MAX(LINES - LIST_HEAD - 1, 1), width = (COLS - FIGURES_WIDTH) / 2 - 5;

	width = FS_MIN(FS_MAX(width, 7), 40);
	s->cursor = FS_MAX(FS_MIN(s->cursor, (int)top->row_count - 1), 0);
	s->first_row = FS_MIN(FS_MAX(s->first_row, s->cursor - height + 1), s->cursor);
	if (top->order == FS_TOP_FIGURE)
		fs_out_printf(&s->line, "By %s, the worst", fs_phy_figures[top->figure].words);
	else
		fs_out_str(&s->line, orders[top->order]);
	fs_out_printf(&s->line, " of %u link%s", top->row_count, fs_plural(top->row_count));
	if (s->searching || *top->search)
		fs_out_printf(&s->line, " matching /%s%s", top->search, s->searching ? "_" : "");
	if (top->order != FS_TOP_FIGURE)
		fs_out_printf(&s->line, "; errors of the last %s",
			      fs_figure_span(top->now.sweep.clock_ms - top->hour_ago.sweep.clock_ms)
				      .text);
	else if (top->row_count && isinf(top->rows->score))
		fs_out_str(&s->line, "; none has been read");
	end_line(s, A_NORMAL);
	fs_out_printf(&s->line, "%-*sPORT %-*sPORT ", width, "NODE", width, "PEER");
	if (top->order == FS_TOP_FIGURE)
		fs_out_printf(&s->line, "%9s %9s  GETTING WORSE", "AT NODE", "AT PEER");
	else
		fs_out_printf(&s->line, "%9s %9s BUSY WAIT DOWNS %9s", "SENT", "RECEIVED",
			      "ERRORS");
	end_line(s, A_UNDERLINE);
	for (int i = s->first_row; i < (int)top->row_count && i < s->first_row + height; i++)
		draw_row(s, &top->rows[i], width, i == s->cursor ? A_REVERSE : A_NORMAL);
	draw_keys(s, s->searching ? "Type part of a name   Enter keep   Esc clear"
				  : "b busy  c congested  e errors  s signal  / search  Enter link "
				    " p pause  q quit");
}

enum chart { SENT, RECEIVED, WAIT, ERRORS, CHARTS };
enum { CHART_MARGIN = 28 };

static double chart_value(const struct fs_top *top, const struct fs_sample *sample,
			  enum chart chart)
{
	const struct fs_port *port = fs_top_port(top, top->ends[sample->index]);

	if (!fs_counters_any(&sample->growth) || !port)
		return -1;
	if (chart == ERRORS)
		return fs_link_errors(&sample->growth, top->f.technology);
	if (chart == WAIT)
		return fs_wait_share(top->f.technology, port, &sample->growth, sample->span_ms);
	return fs_bytes_per_second(top->f.technology, &sample->growth,
				   chart == SENT ? FS_XMIT_DATA : FS_RCV_DATA, sample->span_ms);
}

static void draw_chart(struct screen *s, unsigned end, enum chart chart)
{
	static const char *const names[] = { "sent", "received", "wait", "errors" };
	static const char *const bars[2][9] = { { "_", ".", ":", "-", "=", "+", "*", "#", "@" },
						{ "_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" } };
	const struct fs_sample *first = s->top->samples, *last = first + s->top->sample_count;
	int surplus = -FS_MAX(COLS - CHART_MARGIN, 1);
	double peak = -1;

	for (const struct fs_sample *at = first; at < last; at++) {
		if (at->index == end) {
			peak = FS_MAX(peak, chart_value(s->top, at, chart));
			surplus++;
		}
	}
	fs_out_printf(&s->line, "  %-8s peak ", names[chart]);
	if (chart == ERRORS && peak >= 0)
		fs_out_printf(&s->line, "%10.0f ", peak);
	else
		fs_out_printf(&s->line, "%10s ",
			      (chart == WAIT ? fs_figure_share : fs_figure_rate)(peak).text);
	for (const struct fs_sample *at = first; at < last; at++) {
		double value = chart_value(s->top, at, chart);

		if (at->index == end && surplus-- <= 0)
			fs_out_str(
				&s->line,
				value < 0 ? "?"
					  : bars[s->utf8][value ? 1 + (int)(7 * value / peak) : 0]);
	}
	end_line(s, A_NORMAL);
}

static void draw_end(struct screen *s, unsigned end)
{
	const struct fs_top *top = s->top;
	const struct fs_port *port = fs_top_port(top, top->ends[end]);
	fs_id slot = fs_port_list_find(&top->port_list, top->ends[end].guid, top->ends[end].num);
	struct fs_counter_buffer buffer;
	struct fs_counters *sum = fs_counter_buffer_start(&buffer);

	fs_out_printf(
		&s->line, "%s port %u  0x%016" PRIx64 "  %s",
		slot == FS_NONE ? "?" : top->port_list.ports[slot].name, top->ends[end].num,
		top->ends[end].guid,
		!port ? "not found"
		: port->peer == FS_NONE && port->state <= FS_DOWN
			? "down"
			: fs_rate_name(top->f.technology, port->width_active, port->speed_active)
				  .text);
	end_line(s, A_BOLD);
	for (enum chart chart = 0; chart < CHARTS; chart++)
		draw_chart(s, end, chart);
	for (const struct fs_sample *at = top->samples; at < top->samples + top->sample_count; at++)
		if (at->index == end)
			fs_counters_add(NULL, sum, &at->growth);
	fs_out_str(&s->line, "  ");
	fs_out_errors(&s->line, sum);
	if (!fs_is_troubled(sum))
		fs_out_str(&s->line, fs_counters_any(sum) ? "no errors" : "not read");
	end_line(s, A_NORMAL);
	for (enum fs_phy_figure id = 0; port && port->peer != FS_NONE && id < FS_PHY_FIGURES;
	     id++) {
		double value = fs_phy_figure(&top->f, port, id);

		if (!isnan(value))
			fs_out_printf(&s->line, "  %s %s", fs_figure_heading(id),
				      fs_phy_figure_text(id, value).text);
	}
	if (s->line.used)
		end_line(s, A_NORMAL);
	end_line(s, A_NORMAL);
}

static void draw_link(struct screen *s)
{
	fs_out_printf(&s->line, "The last %s, oldest on the left; ? was not read",
		      fs_figure_span(spans_s[s->span] * 1000).text);
	end_line(s, A_NORMAL);
	end_line(s, A_NORMAL);
	for (unsigned end = 0; end < s->top->end_count; end++)
		draw_end(s, end);
	draw_keys(s, "+ longer  - shorter  Esc back  p pause  q quit");
}

static void open_link(struct screen *s)
{
	struct fs_top *top = s->top;

	if ((uint32_t)s->cursor >= top->row_count)
		return;
	const struct fs_port *port = &top->f.ports[top->rows[s->cursor].port];
	const struct fs_port *ends[] = { port, fs_port_peer(&top->f, port) };

	for (unsigned i = 0; i < 2 && ends[i]; i++)
		top->ends[top->end_count++] =
			(struct fs_top_end){ fs_port_node(&top->f, ends[i])->guid, ends[i]->num };
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void search_key(struct screen *s, int key)
{
	char *text = s->top->search;
	size_t length = strlen(text);

	s->searching = key != ESCAPE && !is_enter(key);
	s->cursor = 0;
	if (key == ESCAPE)
		memset(text, 0, length);
	else if (length && (key == KEY_BACKSPACE || key == 127 || key == '\b'))
		text[length - 1] = '\0';
	else if (key >= ' ' && key != 127 && key < 256 && length + 1 < sizeof(s->top->search))
		text[length] = key;
}

static void list_key(struct screen *s, int key)
{
	static const char order_keys[] = { 'b', 'c', 'e' };
	const struct {
		int key, letter, rows;
	} moves[] = {
		{ KEY_DOWN, 'j', 1 },	       { KEY_UP, 'k', -1 },
		{ KEY_NPAGE, ' ', LINES - 4 }, { KEY_PPAGE, KEY_PPAGE, 4 - LINES },
		{ KEY_HOME, 'g', -s->cursor }, { KEY_END, 'G', s->top->row_count },
	};

	for (size_t i = 0; i < FS_COUNT(moves); i++)
		if (key == moves[i].key || key == moves[i].letter)
			s->cursor += moves[i].rows;
	for (enum fs_top_order order = 0; order < FS_COUNT(order_keys); order++) {
		if (key == order_keys[order]) {
			s->top->order = order;
			s->cursor = 0;
		}
	}
	if (key == 's' || key == 'S') {
		if (s->top->order == FS_TOP_FIGURE)
			s->top->figure = (s->top->figure + (key == 's' ? 1 : FS_PHY_FIGURES - 1)) %
					 FS_PHY_FIGURES;
		s->top->order = FS_TOP_FIGURE;
		s->cursor = 0;
	}
	if (key == '/' || key == ESCAPE)
		search_key(s, ESCAPE);
	s->searching = key == '/';
	if (is_enter(key) || key == KEY_RIGHT)
		open_link(s);
}

static void link_key(struct screen *s, int key)
{
	if (key == '+' || key == '=')
		s->span += s->span + 1 < FS_COUNT(spans_s);
	else if (key == '-')
		s->span -= s->span > 0;
	else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE)
		s->top->end_count = 0;
}

static void take_key(struct screen *s, int key)
{
	if (s->searching)
		search_key(s, key);
	else if (key == 'q')
		s->quitting = true;
	else if (key == 'p')
		s->paused = !s->paused;
	else if (s->top->end_count)
		link_key(s, key);
	else
		list_key(s, key);
}

static int update(struct screen *s, bool pressed, struct fs_error *err)
{
	struct fs_top *top = s->top;
	int status = s->paused ? 0 : fs_top_refresh(top, err);

	if (status < 0 || !(status || pressed))
		return status;
	if (top->order == FS_TOP_FIGURE && top->ask_for_phy) {
		if ((status = top->ask_for_phy(top->context, err)))
			return status;
		top->ask_for_phy = NULL;
	}
	if ((top->order == FS_TOP_FIGURE || top->end_count) && !(s->paused && top->phy_due_ns) &&
	    (status = fs_top_load_phy(top, err)))
		return status;
	if (top->end_count)
		return fs_top_follow(top, spans_s[s->span] * 1000, FS_MAX(COLS - CHART_MARGIN, 1),
				     err);
	return fs_top_rank(top) ? fs_fail_memory(err) : 0;
}

static bool terminal_is_gone(void)
{
	struct pollfd input = { STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

int fs_top_show(struct fs_top *top, const atomic_bool *stop, struct fs_error *err)
{
	struct screen s = { top, fs_out_open(FS_OUT_MEMORY), .span = 1 };
	int status = 0;

	setlocale(LC_CTYPE, "");
	s.utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal)
		return fs_fail(err, -ENOTTY, "this kind of terminal is unknown; set TERM");
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	curs_set(0);
	set_escdelay(50);
	timeout(POLL_MS);
	for (int key = ERR; !s.quitting && !*stop && !terminal_is_gone();) {
		status = update(&s, key != ERR, err);
		if (status)
			break;
		erase();
		s.y = 0;
		draw_title(&s);
		(top->end_count ? draw_link : draw_list)(&s);
		key = getch();
		if (key != ERR)
			take_key(&s, key);
	}
	endwin();
	delscreen(terminal);
	fs_out_close(&s.line);
	return status;
}
