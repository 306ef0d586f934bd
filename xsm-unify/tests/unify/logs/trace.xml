<?xml version="1.0" encoding="utf-16"?>
<TraceData xmlns="http://tempuri.org/TracePersistence.xsd">
  <Header>
    <TraceProvider name="Microsoft SQL Server" MajorVersion="16" MinorVersion="0" BuildNumber="1000" />
    <ProfilerUI><TracedEvents><Event id="12"><EventColumn id="1" /></Event></TracedEvents></ProfilerUI>
  </Header>
  <Events>
    <Event id="17" name="ExistingConnection">
      <Column id="1" name="TextData">set quoted_identifier on</Column>
    </Event>
    <Event id="13" name="SQL:BatchStarting">
      <Column id="1" name="TextData">UPDATE Straßen SET Name = N'Weg' WHERE Id = 1</Column>
      <Column id="14" name="StartTime">2024-03-01T10:00:00.88+01:00</Column>
    </Event>
    <Event id="12" name="SQL:BatchCompleted">
      <Column id="1" name="TextData">UPDATE Straßen SET Name = N'Weg' WHERE Id = 1</Column>
      <Column id="6" name="NTUserName">shop</Column>
      <Column id="11" name="LoginName">CORP\shop</Column>
      <Column id="12" name="SPID">58</Column>
      <Column id="13" name="Duration">70000</Column>
      <Column id="14" name="StartTime">2024-03-01T10:00:00.88+01:00</Column>
      <Column id="18" name="CPU">15</Column>
    </Event>
  </Events>
</TraceData>
