package config

// Nearest returns the name that a misspelt one most likely meant, or "".
func (t Table) Nearest(name string) string {
	const longestName = 100
	if len(name) > longestName {
		return ""
	}
	// Two edits make almost any short word of another, as "port" of KAFKA_HOST.
	best, bestDistance := "", min(max(2, len(name)/5), len(name)/3)+1
	for _, setting := range t.Sorted() {
		if distance := editDistance(name, setting.Name); distance < bestDistance {
			best, bestDistance = setting.Name, distance
		}
	}
	return best
}

func (t Table) hint(name string) string {
	if nearest := t.Nearest(name); nearest != "" {
		return " (did you mean " + nearest + "?)"
	}
	return ""
}

// editDistance counts the bytes to insert, delete or replace to turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal, row[j+1] = row[j+1], min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
