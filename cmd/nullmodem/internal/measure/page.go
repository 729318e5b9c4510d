package measure

import "os"

// The files, from the package's folder.
const (
	resultsPath = "testdata/results.txt"
	pagePath    = "../../../../docs/reference/performance.md"
	chartPath   = "../../../../docs/reference/latency.svg"
)

func loadResults() (results, error) {
	text, err := os.ReadFile(resultsPath)
	if err != nil {
		return results{}, err
	}
	return parseResults(string(text))
}

// drawDocs returns what the page and the chart should hold, by their paths.
func drawDocs() (map[string]string, error) {
	r, err := loadResults()
	if err != nil {
		return nil, err
	}
	old, err := os.ReadFile(pagePath)
	if err != nil {
		return nil, err
	}
	page, err := fill(string(old), r)
	if err != nil {
		return nil, err
	}
	return map[string]string{pagePath: page, chartPath: chart(r)}, nil
}
