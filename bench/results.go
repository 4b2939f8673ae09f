package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const moreIsBetter, lessIsBetter = true, false

// figure is one row of the table.
type figure struct {
	row, unit    string
	moreIsBetter bool
}

type sample struct {
	value float64
	usage
}

// results is every sample so far.
type results struct {
	figures []figure
	samples map[[2]string][]sample // by row and broker
}

func (r *results) add(f figure, broker string, s sample) {
	if r.samples == nil {
		r.samples = map[[2]string][]sample{}
	}
	if !slices.Contains(r.figures, f) {
		r.figures = append(r.figures, f)
	}
	key := [2]string{f.row, broker}
	r.samples[key] = append(r.samples[key], s)
}

// firstOr returns a broker's first value in a row, if it has one.
func (r *results) firstOr(row, broker string, otherwise float64) float64 {
	if samples := r.samples[[2]string{row, broker}]; len(samples) > 0 {
		return samples[0].value
	}
	return otherwise
}

// sorted returns one measure of a broker's samples in a row.
func (r *results) sorted(f figure, broker string, measure func(sample) float64) (values []float64) {
	for _, s := range r.samples[[2]string{f.row, broker}] {
		values = append(values, measure(s))
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

// number keeps three digits, or all before the point.
func number(x float64) string {
	if x >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func value(s sample) float64 { return s.value }

// print writes two Markdown tables: the figures, and what they cost.
func (r *results) print(w io.Writer, brokers []string) {
	others := slices.DeleteFunc(slices.Clone(brokers), func(name string) bool { return name == kiesel })
	head := slices.Concat([]string{"Work", "Unit"}, brokers)
	for _, other := range others {
		head = append(head, "Times better than "+other)
	}
	r.table(w, head, func(f figure) (cells []string) {
		cells = append(cells, f.unit)
		for _, broker := range brokers {
			cells = append(cells, spread(r.sorted(f, broker, value)))
		}
		for _, other := range others {
			cells = append(cells, f.ratio(r.sorted(f, kiesel, value), r.sorted(f, other, value)))
		}
		return cells
	})
	fmt.Fprintln(w)
	r.table(w, append([]string{"Broker's CPU seconds, and peak MiB"}, brokers...), func(f figure) (cells []string) {
		for _, broker := range brokers {
			cpu := r.sorted(f, broker, func(s sample) float64 { return s.cpu.Seconds() })
			peak := r.sorted(f, broker, func(s sample) float64 { return float64(s.peakBytes >> 20) })
			if cells = append(cells, ""); len(cpu) > 0 {
				cells[len(cells)-1] = number(median(cpu)) + " s, " + number(slices.Max(peak))
			}
		}
		return cells
	})
}

func (r *results) table(w io.Writer, head []string, cells func(figure) []string) {
	fmt.Fprintf(w, "| %s |\n|%s\n", strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	for _, f := range r.figures {
		fmt.Fprintf(w, "| %s | %s |\n", f.row, strings.Join(cells(f), " | "))
	}
}

func spread(sorted []float64) string {
	if len(sorted) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s–%s)", number(median(sorted)), number(sorted[0]), number(sorted[len(sorted)-1]))
}

func (f figure) ratio(ours, theirs []float64) string {
	switch {
	case len(ours) == 0 || len(theirs) == 0:
		return ""
	case f.moreIsBetter:
		return number(median(ours) / median(theirs))
	}
	return number(median(theirs) / median(ours))
}
