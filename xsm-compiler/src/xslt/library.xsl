<!-- The functions of EXSLT, and those of XSLT that are easiest to say in it. -->
<xsl:stylesheet version="3.0" exclude-result-prefixes="#all"
  xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
  xmlns:xs="http://www.w3.org/2001/XMLSchema"
  xmlns:w3c="http://www.w3.org/2005/xpath-functions/math"
  xmlns:exsl="http://exslt.org/common"
  xmlns:set="http://exslt.org/sets"
  xmlns:str="http://exslt.org/strings"
  xmlns:math="http://exslt.org/math"
  xmlns:date="http://exslt.org/dates-and-times"
  xmlns:own="urn:xsm:xslt">

  <!-- Common. `node-set` and `document` are part of the compiler. -->
  <xsl:function name="exsl:object-type" as="xs:string">
    <xsl:param name="value"/>
    <xsl:sequence select="if ($value instance of xs:boolean) then 'boolean'
      else if ($value instance of xs:numeric) then 'number'
      else if ($value instance of xs:anyAtomicType) then 'string'
      else if ($value instance of document-node() and empty(document-uri($value))) then 'RTF'
      else if ($value instance of node()*) then 'node-set' else 'external'"/>
  </xsl:function>

  <!-- Sets -->
  <xsl:function name="set:difference">
    <xsl:param name="nodes" as="node()*"/><xsl:param name="others" as="node()*"/>
    <xsl:sequence select="$nodes except $others"/>
  </xsl:function>
  <xsl:function name="set:intersection">
    <xsl:param name="nodes" as="node()*"/><xsl:param name="others" as="node()*"/>
    <xsl:sequence select="$nodes intersect $others"/>
  </xsl:function>
  <xsl:function name="set:has-same-node">
    <xsl:param name="nodes" as="node()*"/><xsl:param name="others" as="node()*"/>
    <xsl:sequence select="exists($nodes intersect $others)"/>
  </xsl:function>
  <xsl:function name="set:distinct" as="node()*">
    <xsl:param name="nodes" as="node()*"/>
    <xsl:for-each-group select="$nodes/." group-by="string()"><xsl:sequence select="."/></xsl:for-each-group>
  </xsl:function>
  <xsl:function name="set:leading">
    <xsl:param name="nodes" as="node()*"/><xsl:param name="others" as="node()*"/>
    <xsl:sequence select="let $first := ($others/.)[1]
      return if (empty($first)) then $nodes else if ($nodes intersect $first) then $nodes[. &lt;&lt; $first] else ()"/>
  </xsl:function>
  <xsl:function name="set:trailing">
    <xsl:param name="nodes" as="node()*"/><xsl:param name="others" as="node()*"/>
    <xsl:sequence select="let $first := ($others/.)[1]
      return if (empty($first)) then $nodes else if ($nodes intersect $first) then $nodes[. >> $first] else ()"/>
  </xsl:function>

  <!-- Strings -->
  <xsl:function name="own:tokens" as="element()*">
    <xsl:param name="texts" as="xs:string*"/>
    <xsl:variable name="tree">
      <xsl:for-each select="$texts[. != '']"><token><xsl:value-of select="."/></token></xsl:for-each>
    </xsl:variable>
    <xsl:sequence select="$tree/*"/>
  </xsl:function>
  <xsl:function name="own:characters">
    <xsl:param name="text" as="xs:string"/>
    <xsl:sequence select="string-to-codepoints($text) ! codepoints-to-string(.)"/>
  </xsl:function>
  <xsl:function name="own:escaped">
    <xsl:param name="text" as="xs:string"/>
    <xsl:sequence select="replace($text, '[.\\?*+{}()|\[\]^$-]', '\\$0')"/>
  </xsl:function>
  <xsl:function name="str:tokenize">
    <xsl:param name="text" as="xs:string"/>
    <xsl:sequence select="own:tokens(tokenize($text))"/>
  </xsl:function>
  <xsl:function name="str:tokenize">
    <xsl:param name="text" as="xs:string"/><xsl:param name="delimiters" as="xs:string"/>
    <xsl:sequence select="own:tokens(if ($delimiters = '') then own:characters($text)
      else tokenize($text, '[' || own:escaped($delimiters) || ']'))"/>
  </xsl:function>
  <xsl:function name="str:split">
    <xsl:param name="text" as="xs:string"/>
    <xsl:sequence select="str:split($text, ' ')"/>
  </xsl:function>
  <xsl:function name="str:split">
    <xsl:param name="text" as="xs:string"/><xsl:param name="separator" as="xs:string"/>
    <xsl:sequence select="own:tokens(if ($separator = '') then own:characters($text) else tokenize($text, $separator, 'q'))"/>
  </xsl:function>
  <xsl:function name="str:concat">
    <xsl:param name="nodes"/>
    <xsl:sequence select="string-join($nodes)"/>
  </xsl:function>
  <xsl:function name="str:padding">
    <xsl:param name="length" as="xs:double"/>
    <xsl:sequence select="str:padding($length, ' ')"/>
  </xsl:function>
  <xsl:function name="str:padding" as="xs:string">
    <xsl:param name="length" as="xs:double"/><xsl:param name="text" as="xs:string"/>
    <xsl:sequence select="if ($text = '' or not($length >= 1)) then ''
      else substring(string-join((0 to xs:integer($length) idiv string-length($text)) ! $text), 1, floor($length))"/>
  </xsl:function>
  <xsl:function name="str:align">
    <xsl:param name="text" as="xs:string"/><xsl:param name="padding" as="xs:string"/>
    <xsl:sequence select="str:align($text, $padding, 'left')"/>
  </xsl:function>
  <xsl:function name="str:align">
    <xsl:param name="text" as="xs:string"/><xsl:param name="padding" as="xs:string"/><xsl:param name="alignment" as="xs:string"/>
    <xsl:sequence select="let $room := string-length($padding) - string-length($text),
      $before := if ($alignment = 'right') then $room else if ($alignment = 'center') then $room idiv 2 else 0
      return if ($room &lt;= 0) then substring($text, 1, string-length($padding))
      else substring($padding, 1, $before) || $text || substring($padding, $before + string-length($text) + 1)"/>
  </xsl:function>
  <xsl:function name="str:replace" as="xs:string">
    <xsl:param name="text" as="xs:string"/><xsl:param name="sought"/><xsl:param name="replacements"/>
    <xsl:variable name="texts" select="$sought ! string()"/>
    <xsl:variable name="longest-first" as="xs:string*">
      <xsl:perform-sort select="$texts[. != '']"><xsl:sort select="-string-length()"/></xsl:perform-sort>
    </xsl:variable>
    <xsl:value-of>
      <xsl:value-of select="$text[empty($longest-first)]"/>
      <xsl:if test="exists($longest-first)">
        <xsl:analyze-string select="$text" regex="{string-join($longest-first ! own:escaped(.), '|')}">
          <xsl:matching-substring><xsl:value-of select="$replacements[index-of($texts, current())[1]]"/></xsl:matching-substring>
          <xsl:non-matching-substring><xsl:value-of select="."/></xsl:non-matching-substring>
        </xsl:analyze-string>
      </xsl:if>
    </xsl:value-of>
  </xsl:function>
  <xsl:function name="str:encode-uri">
    <xsl:param name="text" as="xs:string"/><xsl:param name="escapes-reserved"/>
    <xsl:sequence select="let $kept := if ($escapes-reserved) then '[!*''()]' else '[!*''();/?:@&amp;=+$,\[\]]'
      return string-join(own:characters($text) ! (if (matches(., $kept)) then . else encode-for-uri(.)))"/>
  </xsl:function>
  <xsl:function name="str:encode-uri">
    <xsl:param name="text" as="xs:string"/><xsl:param name="escapes-reserved"/><xsl:param name="encoding" as="xs:string"/>
    <xsl:sequence select="if (upper-case($encoding) = 'UTF-8') then str:encode-uri($text, $escapes-reserved) else ''"/>
  </xsl:function>
  <xsl:function name="str:decode-uri" as="xs:string">
    <xsl:param name="text" as="xs:string"/>
    <xsl:value-of>
      <xsl:analyze-string select="$text" regex="%[0-7][0-9A-F]|%[C-F][0-9A-F](%[89AB][0-9A-F])+" flags="i">
        <xsl:matching-substring>
          <xsl:variable name="bytes" select="tail(tokenize(upper-case(.), '%')) ! sum(
            for $at in (1, 2) return string-length(substring-before('0123456789ABCDEF', substring(., $at, 1))) * (16, 1)[$at])"/>
          <xsl:value-of select="codepoints-to-string(sum(for $at in 1 to count($bytes) return
            $bytes[$at] mod (if ($at > 1) then 64 else (128, 32, 16, 8)[count($bytes)]) * (1, 64, 4096, 262144)[count($bytes) - $at + 1]))"/>
        </xsl:matching-substring>
        <xsl:non-matching-substring><xsl:value-of select="."/></xsl:non-matching-substring>
      </xsl:analyze-string>
    </xsl:value-of>
  </xsl:function>
  <xsl:function name="str:decode-uri">
    <xsl:param name="text" as="xs:string"/><xsl:param name="encoding" as="xs:string"/>
    <xsl:sequence select="if (upper-case($encoding) = 'UTF-8') then str:decode-uri($text) else ''"/>
  </xsl:function>

  <!-- Math -->
  <xsl:function name="math:min">
    <xsl:param name="nodes"/>
    <xsl:sequence select="number(min($nodes ! number()))"/>
  </xsl:function>
  <xsl:function name="math:max">
    <xsl:param name="nodes"/>
    <xsl:sequence select="number(max($nodes ! number()))"/>
  </xsl:function>
  <xsl:function name="math:lowest">
    <xsl:param name="nodes" as="node()*"/>
    <xsl:sequence select="let $least := math:min($nodes) return $nodes[number() = $least]"/>
  </xsl:function>
  <xsl:function name="math:highest">
    <xsl:param name="nodes" as="node()*"/>
    <xsl:sequence select="let $most := math:max($nodes) return $nodes[number() = $most]"/>
  </xsl:function>
  <xsl:function name="math:abs">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="abs($x)"/>
  </xsl:function>
  <xsl:function name="math:sqrt">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:sqrt($x)"/>
  </xsl:function>
  <xsl:function name="math:log">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:log($x)"/>
  </xsl:function>
  <xsl:function name="math:exp">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:exp($x)"/>
  </xsl:function>
  <xsl:function name="math:sin">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:sin($x)"/>
  </xsl:function>
  <xsl:function name="math:cos">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:cos($x)"/>
  </xsl:function>
  <xsl:function name="math:tan">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:tan($x)"/>
  </xsl:function>
  <xsl:function name="math:asin">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:asin($x)"/>
  </xsl:function>
  <xsl:function name="math:acos">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:acos($x)"/>
  </xsl:function>
  <xsl:function name="math:atan">
    <xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:atan($x)"/>
  </xsl:function>
  <xsl:function name="math:atan2">
    <xsl:param name="y" as="xs:double"/><xsl:param name="x" as="xs:double"/>
    <xsl:sequence select="w3c:atan2($y, $x)"/>
  </xsl:function>
  <xsl:function name="math:power">
    <xsl:param name="base" as="xs:double"/><xsl:param name="power" as="xs:double"/>
    <xsl:sequence select="w3c:pow($base, $power)"/>
  </xsl:function>
  <xsl:function name="math:constant">
    <xsl:param name="name" as="xs:string"/><xsl:param name="precision" as="xs:double"/>
    <xsl:sequence select="number(substring(string(map {
      'PI': w3c:pi(), 'E': w3c:exp(1), 'SQRRT2': w3c:sqrt(2), 'LN2': w3c:log(2), 'LN10': w3c:log(10),
      'LOG2E': 1 div w3c:log(2), 'SQRT1_2': w3c:sqrt(0.5) }($name)), 1, $precision))"/>
  </xsl:function>

  <!-- Dates -->
  <xsl:function name="date:date-time">
    <xsl:sequence select="format-dateTime(current-dateTime(), '[Y0001]-[M01]-[D01]T[H01]:[m01]:[s01][Z]')"/>
  </xsl:function>

  <!-- `fn:snapshot` of one item -->
  <xsl:function name="own:snapshot">
    <xsl:param name="item"/>
    <xsl:choose>
      <xsl:when test="$item instance of node() and $item/..">
        <xsl:variable name="tree" as="node()" select="own:down-to($item/ancestor::node(), $item)"/>
        <xsl:variable name="parent" select="($tree/descendant-or-self::node())[count($item/ancestor::node())]"/>
        <xsl:sequence select="if ($item instance of attribute()) then $parent/@*[node-name() = node-name($item)]
          else if ($item instance of namespace-node()) then $parent/namespace::*[name() = name($item)]
          else $parent/node()"/>
      </xsl:when>
      <xsl:otherwise><xsl:copy-of select="$item"/></xsl:otherwise>
    </xsl:choose>
  </xsl:function>
  <xsl:function name="own:down-to">
    <xsl:param name="ancestors" as="node()*"/><xsl:param name="node" as="node()"/>
    <xsl:copy select="$ancestors[1]">
      <xsl:copy-of select="@*"/>
      <xsl:copy-of select="if (tail($ancestors)) then own:down-to(tail($ancestors), $node) else $node"/>
    </xsl:copy>
  </xsl:function>
</xsl:stylesheet>
