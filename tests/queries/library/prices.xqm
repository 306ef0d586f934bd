module namespace prices = "urn:example:prices";
import module namespace text = "urn:example:text" at "../text.xqm";

declare %private variable $prices:tax := 2;

declare function prices:label($book as element()) as xs:string {
  text:shout($book/title) || " " || $prices:tax * xs:integer($book/price)
};
