module namespace text = "urn:example:text";

declare function text:shout($text as xs:string) as xs:string { upper-case($text) };
