declare default element namespace "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
declare variable $strings := doc("strings.xml")/sst/si ! string-join(t | r/t);

for $row in /worksheet/sheetData/row
return array {
  for $column in ("A", "B", "C")
  let $cell := $row/c[@r = $column || $row/@r]
  return if ($cell/@t = "s") then $strings[xs:integer($cell/v) + 1] else string($cell/(v | is))
}
