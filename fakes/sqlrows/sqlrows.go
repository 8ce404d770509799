// Package sqlrows reads a result whose columns are not known beforehand.
package sqlrows

import "database/sql"

// Read returns every cell as text, with "NULL" for none, and closes rows.
func Read(rows *sql.Rows) (columns []string, cells [][]string, err error) {
	defer rows.Close()
	columns, err = rows.Columns()
	if err != nil {
		return nil, nil, err
	}
	values := make([]sql.NullString, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, nil, err
		}
		row := make([]string, len(columns))
		for i, value := range values {
			if value.Valid {
				row[i] = value.String
			} else {
				row[i] = "NULL"
			}
		}
		cells = append(cells, row)
	}
	return columns, cells, rows.Err()
}

// Maps is Read with each row keyed by column.
func Maps(rows *sql.Rows) (found []map[string]string, err error) {
	columns, cells, err := Read(rows)
	for _, values := range cells {
		row := map[string]string{}
		for i, column := range columns {
			row[column] = values[i]
		}
		found = append(found, row)
	}
	return found, err
}
