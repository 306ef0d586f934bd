(: The same change as an update. :)
declare namespace bs = "urn:example:basic";
copy $copy := . modify (
  delete node $copy//bs:City,
  for $name in $copy//bs:Name return replace value of node $name with upper-case($name)
) return $copy
